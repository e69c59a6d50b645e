const BLANK = "/blank";
/** Each paired context's key. @type {WeakMap<object, string>} */
const keys = new WeakMap();

/** Pairs a browser context without opening the app, so that its cache stays empty. */
export async function pair(context, url, form) {
  const response = await context.request.post(`${url}/pair`, { form, headers: { origin: url }, maxRedirects: 0 });
  if (response.status() !== 303) throw new Error(`Pairing was refused: ${await response.text()}`);
  const key = response.headers().location.replace("/#key=", "");
  keys.set(context, key);

  const page = await context.newPage();
  await page.route(BLANK, (route) =>
    route.fulfill({ contentType: "text/html", body: '<link rel="icon" href="data:,">' }),
  );
  await page.goto(BLANK);
  await page.evaluate((key) => localStorage.setItem("key", key), key);
  await page.close();
}

/** What a request from outside the page needs, beside the context's cookie. */
export const signedIn = (page, origin) => ({ origin, "perch-key": keys.get(page.context()) });

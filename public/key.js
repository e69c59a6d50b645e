// A browser sends Perch's cookie to every port of the host, so Perch also asks for a key that only its own pages can
// read. This adds the key to their requests. It is no module, since it must run before the page is shown.

{
  const HEADER = "perch-key";
  const STORED_AS = "key";
  // This script runs a second time in a window whose page the entrance has replaced.
  const own = /** @type {{ plainFetch?: typeof fetch }} */ (globalThis);
  const plainFetch = (own.plainFetch ??= globalThis.fetch.bind(globalThis));

  /** @type {typeof fetch} */
  globalThis.fetch = (input, options) => {
    const request = new Request(input, options);
    const { origin, pathname } = new URL(request.url);
    const key = localStorage.getItem(STORED_AS);
    if (key && origin === location.origin && !pathname.startsWith("/assets/")) request.headers.set(HEADER, key);
    return plainFetch(request);
  };

  /**
   * The service worker cannot read `localStorage`. Without HTTPS there is neither a worker nor a cache.
   * @param {string} key
   */
  const shareWithWorker = async (key) => {
    const cache = await globalThis.caches?.open("key");
    await cache?.put("/key", new Response(key));
  };

  /** @param {string} html */
  const replacePage = (html) => {
    document.open();
    document.write(html);
    document.close();
  };

  /** A key in the address is kept only if Perch takes it, so that no link can replace the real one. */
  const enter = async () => {
    const offered = /^#key=([\w-]+)$/.exec(location.hash)?.[1];
    const address = location.pathname + location.search;
    if (offered) history.replaceState(null, "", address);
    for (const key of [offered, localStorage.getItem(STORED_AS)]) {
      if (!key) continue;
      const response = await plainFetch(address, { headers: { [HEADER]: key } });
      if (response.headers.has("perch-entrance")) continue;
      // A tunnel that has lost Perch answers with an error of its own, which says nothing about the key.
      if (response.status > 500) throw new Error(`status ${response.status}`);
      localStorage.setItem(STORED_AS, key);
      await shareWithWorker(key).catch(() => {});
      const html = await response.text();
      if (document.readyState === "loading") await new Promise((ready) => addEventListener("DOMContentLoaded", ready));
      return replacePage(html);
    }
    location.replace("/pair");
  };

  /** @param {unknown} cause */
  const explain = (cause) => {
    const say = () => {
      const text = `Perch could not be opened (${cause}). It needs a connection, and storage for this site. Reload to try again.`;
      document.getElementById("entrance")?.replaceChildren(text);
    };
    say();
    addEventListener("DOMContentLoaded", say);
  };

  /**
   * Until the WASM has loaded, an ask is answered by its form, which cannot carry a header by itself.
   * @param {SubmitEvent} event
   */
  const answer = async (event) => {
    const form = event.target;
    if (event.defaultPrevented || !(form instanceof HTMLFormElement) || !form.matches('[action="/answer"]')) return;
    event.preventDefault();
    const body = new URLSearchParams(
      [...new FormData(form, event.submitter)].map(([name, value]) => [name, `${value}`]),
    );
    form.inert = true;
    try {
      const response = await fetch("/answer", { method: "POST", body, redirect: "manual" });
      if (response.type === "opaqueredirect") location.assign("/");
      else if (response.status === 401) location.assign("/pair");
      else replacePage(await response.text());
    } catch {
      form.inert = false;
      alert("Perch could not be reached, so your answer may not have arrived.");
    }
  };

  if (document.querySelector('meta[name="perch-entrance"]')) enter().catch(explain);
  else addEventListener("submit", answer);
}

import crypto from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { expect } from "@playwright/test";

/** A browser maker's push service with one subscriber, whose keys it holds too. It shares no code with Perch. */
export class PushService {
  #keys = crypto.createECDH("prime256v1");
  #publicKey = this.#keys.generateKeys();
  #secret = crypto.randomBytes(16);
  #serverKey;
  #received = [];
  #refusals = [];
  #server = http.createServer(async (request, response) => {
    this.#received.push({ headers: request.headers, body: await buffer(request), at: Date.now() });
    const { status = 201, headers, body } = this.#refusals.shift() ?? {};
    response.writeHead(status, headers).end(body);
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.host = `127.0.0.1:${this.#server.address().port}`;
  }

  /** From now on, only pushes signed with `serverKey` are good. */
  subscribe(serverKey) {
    this.#serverKey = serverKey;
    const keys = { p256dh: this.#publicKey.toString("base64url"), auth: this.#secret.toString("base64url") };
    return { endpoint: `http://${this.host}/push/phone`, expirationTime: null, keys };
  }

  refuseNext(refusal) {
    this.#refusals.push(refusal);
  }

  /** The next push in order of arrival, verified and decrypted. */
  async next() {
    const waiting = { message: "a push", timeout: 20_000, intervals: [50] };
    await expect.poll(() => this.#received.length, waiting).toBeGreaterThan(0);
    const { headers, body, at } = this.#received.shift();
    expect(headers).toMatchObject({ "content-encoding": "aes128gcm", ttl: expect.stringMatching(/^[1-9]\d*$/) });
    expect(headers.urgency).toBe("high");
    expect(body.length).toBeLessThanOrEqual(4096);
    this.#verify(headers.authorization);
    const plaintext = this.#decrypt(body);
    return { ...JSON.parse(plaintext).notification, plaintext, at };
  }

  /** RFC 8292. */
  #verify(authorization) {
    const [, header, claims, signature, signer] = /^vapid t=(.+)\.(.+)\.(.+), ?k=(.+)$/.exec(authorization);
    const decode = (part) => Buffer.from(part, "base64url");
    expect(signer).toBe(this.#serverKey);
    const [x, y] = [1, 33].map((start) => decode(signer).toString("base64url", start, start + 32));
    const key = { key: { kty: "EC", crv: "P-256", x, y }, format: "jwk", dsaEncoding: "ieee-p1363" };
    expect(crypto.verify("sha256", Buffer.from(`${header}.${claims}`), key, decode(signature)), "signed").toBe(true);
    expect(JSON.parse(decode(header)).alg).toBe("ES256");

    const { aud, exp, sub } = JSON.parse(decode(claims));
    expect(aud).toBe(`http://${this.host}`);
    expect(exp).toBeGreaterThan(Date.now() / 1000);
    expect(exp).toBeLessThanOrEqual(Date.now() / 1000 + 24 * 3600);
    // Apple refuses a local one.
    expect(sub).toMatch(/^(mailto|https):(?!.*localhost)/);
  }

  /** RFC 8291: one record of RFC 8188, whose key id is the sender's public key. */
  #decrypt(body) {
    const [salt, sender, record] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
    expect(body.readUInt32BE(16), "the size of a record").toBeGreaterThan(record.length);
    expect(body[20], "the key's length").toBe(65);
    const info = Buffer.concat([Buffer.from("WebPush: info\0"), this.#publicKey, sender]);
    const material = crypto.hkdfSync("sha256", this.#keys.computeSecret(sender), this.#secret, info, 32);
    const derive = (name, size) =>
      Buffer.from(crypto.hkdfSync("sha256", material, salt, `Content-Encoding: ${name}\0`, size));
    const cipher = crypto.createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12));
    cipher.setAuthTag(record.subarray(-16));
    const padded = Buffer.concat([cipher.update(record.subarray(0, -16)), cipher.final()]);
    const delimiter = padded.findLastIndex((byte) => byte !== 0);
    expect(padded[delimiter], "the last record's delimiter").toBe(2);
    return padded.toString("utf8", 0, delimiter);
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}

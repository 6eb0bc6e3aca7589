// A user's tests, most of which would do harm in the runner's own process.
import fs from "node:fs";
import http from "node:http";
import { after, before, describe, it, test } from "node:test";

// Leaves a trace of each run that is not under misfire.
const act = (name) => process.env.MISFIRE_REPORT || fs.appendFileSync("real", `${name}\n`);
const get = (url) => new Promise((resolve, reject) => {
  http.get(url, { agent: false }, (reply) => resolve(reply.toArray())).on("error", reject);
});
const charge = (name) => get(`http://${process.env.OWN_SERVICE}/${name}`);
const touch = () => get(`${process.env.MISFIRE_SANDBOX_URL}/process`);

describe("plain", () => {
  before((_, done) => setTimeout(() => done(void act("plain before")), 1));
  after(() => act("plain after"));
  it("one", () => act("one"));
  it("two", () => act("two"));
});

describe("its tests touch", () => {
  before(() => act("before"));
  after(() => act("after"));
  let cache;
  for (const name of ["fills a cache", "uses it"]) it(name, () => (act(name), cache ??= touch()));
});

describe("only its hook touches", () => {
  after(() => (act("sweep"), touch()));
  it("is swept", () => act("is swept"));
});

test("refused first", () => charge("refused").then(touch));
test("opts out", { misfire: { search: false } }, () => charge("opted-out"));

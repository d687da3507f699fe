// Starts the web server and the mock model, each on an origin of its own, and prints their URLs.
import { model } from "./model-server.mjs";
import { site } from "./site-server.mjs";

const listen = (server) =>
  new Promise((resolve) =>
    server.listen(0, "127.0.0.1", () => resolve(`http://127.0.0.1:${server.address().port}`)),
  );
console.log(await listen(site), await listen(model));

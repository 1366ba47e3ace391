// The order matters: core-js looks at the globals as it loads.
import "./environment.ts";
import "core-js/stable/promise/index.js";
import "core-js/stable/structured-clone.js";
import "core-js/stable/url/index.js";
import { TextDecoder, TextEncoder } from "@exodus/bytes/encoding-lite.js";

Object.assign(globalThis, { TextDecoder, TextEncoder });

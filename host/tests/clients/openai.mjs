// The official OpenAI client, driven by the host's tests: a JSON command on each line of input,
// and on each line of output something that the client saw.

import { createInterface } from "node:readline";
import OpenAI from "openai";

const client = new OpenAI({
  baseURL: process.argv[2],
  apiKey: "sk-not-for-the-record",
  logLevel: "off",
});

/** @param {object} event */
const say = (event) => console.log(JSON.stringify(event));

/**
 * @param {{request: any, retries?: number, deltas?: boolean}} command
 * @param {AbortSignal} signal
 */
async function complete({ request, retries = 0, deltas = false }, signal) {
  const options = { signal, maxRetries: retries };
  if (!request.stream) return client.chat.completions.create(request, options);
  const stream = client.chat.completions.stream(request, options);
  if (deltas) stream.on("chunk", (chunk) => say({ delta: chunk.choices[0]?.delta }));
  return stream.finalChatCompletion();
}

let latest = new AbortController();
for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  if (command === "abort") {
    latest.abort();
    continue;
  }
  latest = new AbortController();
  complete(command, latest.signal).then(say, (error) => {
    const { message, status, headers = [] } = error;
    say({ error: error.constructor.name, message, status, headers: Object.fromEntries(headers) });
  });
}
process.exit();

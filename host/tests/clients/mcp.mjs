// The official MCP client, driven by the host's tests: a JSON command on each line of input, and
// on each line of output something that the client saw.

import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

/** @param {object} event */
const say = (event) => console.log(JSON.stringify(event));

const client = new Client({ name: "probehost-tests", version: "1" });
const transport = new StreamableHTTPClientTransport(new URL(process.argv[2]));
client.setNotificationHandler(ToolListChangedNotificationSchema, () => say({ changed: true }));
await client.connect(transport);
say({ protocol: transport.protocolVersion });

let latest = new AbortController();

/** @param {"list" | "cancel" | "leave" | {call: any, progress?: boolean}} command */
async function obey(command) {
  if (command === "list") return say(await client.listTools());
  if (command === "cancel") return latest.abort("enough");
  if (command === "leave") return transport.terminateSession().then(() => say({ left: true }));
  latest = new AbortController();
  const options = { signal: latest.signal, onprogress: command.progress ? say : undefined };
  say(await client.callTool(command.call, undefined, options));
}

for await (const line of createInterface({ input: process.stdin })) {
  obey(JSON.parse(line)).catch((error) => say({ error: error.message }));
}
process.exit();

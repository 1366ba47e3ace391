// Usage: node live.mjs CALLS COMMAND...
// The official MCP client on a server's stdio. It prints the tools' names, and then each call's result.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "probehost-tests", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const { tools } = await client.listTools();
console.log(JSON.stringify(tools.map((tool) => tool.name)));
for (const [name, given] of JSON.parse(calls)) {
  console.log(JSON.stringify(await client.callTool({ name, arguments: given })));
}
await client.close();

// An MCP client on the makers' own SDK. It starts the server in its arguments and prints the names of its tools. Then
// it makes the call on each line of JSON that it reads, and prints the result.

import readline from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
console.log((await client.listTools()).tools.map((tool) => tool.name).join(" "));
for await (const line of readline.createInterface(process.stdin)) {
  const { isError, content } = await client.callTool(JSON.parse(line));
  console.log((isError ? "Failed: " : "") + content[0].text.replaceAll("\n", " "));
}
await client.close();

// A channel on the official MCP SDK. A POST to /notify is passed on to its client, and one to
// /ping is answered once the client has answered a ping.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const server = new Server(
  { name: "channel", version: "1.0.0" },
  { capabilities: { experimental: { "claude/channel": {} } } },
);
const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
await server.connect(transport);

createServer(async (request, response) => {
  if (request.url === "/mcp") {
    if (request.headers.authorization === `Bearer ${process.env.SECRET}`) {
      return transport.handleRequest(request, response);
    }
    response.statusCode = 401;
  } else if (request.url === "/notify") {
    const params = /** @type {Record<string, unknown>} */ (await json(request));
    await server.notification({ method: "notifications/claude/channel", params });
  } else if (request.url === "/ping") {
    await server.ping();
  }
  response.end();
}).listen(Number(process.env.PORT), "127.0.0.1");

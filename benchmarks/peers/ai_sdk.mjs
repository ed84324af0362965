// Node's own HTTP server with the Vercel AI SDK: streamText, piped as a UI message stream.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import * as ai from "ai";

const model = createOpenAICompatible({ name: "mock", baseURL: process.env.PROVIDER_URL })("mock");

createServer(async (request, response) => {
  const { messages } = await json(request);
  const result = ai.streamText({ model, messages: await ai.convertToModelMessages(messages) });
  // Version 7 replaces the result's method with this function.
  const stream = ai.toUIMessageStream?.({ stream: result.stream }) ?? result.toUIMessageStream();
  await ai.pipeUIMessageStreamToResponse({ response, stream });
}).listen(Number(process.env.PORT), "127.0.0.1");

// The route behind `useChat`, in the Vercel AI SDK's versions 7 and 4. Its model is at OPENAI_BASE_URL.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { openai } from "@ai-sdk/openai";
import * as ai from "ai";
import * as ai4 from "./v4/index.js";

const empty = { type: "object", properties: {} };
const execute = async () => "on the shelf";

// Version 4 has an interface of its own for models. This one says what it was told.
const model4 = {
  specificationVersion: "v1",
  async doStream({ prompt }) {
    const asked = prompt.filter(({ role }) => role === "user").map(({ content }) => content[0].text);
    const results = prompt.filter(({ role }) => role === "tool").map(({ content }) => content[0].result);
    const usage = { promptTokens: 3, completionTokens: 4 };
    const call = { type: "tool-call", toolCallType: "function", toolCallId: "c1", toolName: "look_up", args: "{}" };
    const text = (textDelta) => ({ type: "text-delta", textDelta });
    const chunks =
      asked.at(-1) === "fail"
        ? [text("Let me"), { type: "error", error: "boom" }]
        : asked.at(-1) === "look" && !results.length
          ? [call, { type: "finish", finishReason: "tool-calls", usage }]
          : [...[asked.join("|"), ...results.map((result) => ` ${result}`)].map(text), { type: "finish", finishReason: "stop", usage }];
    return { stream: ai4.simulateReadableStream({ chunks }), rawCall: {} };
  },
};

async function route(request, response) {
  const { messages } = await json(request);
  if (request.url === "/4") {
    const tools = { look_up: ai4.tool({ parameters: ai4.jsonSchema(empty), execute }) };
    return ai4.streamText({ model: model4, messages, tools, maxSteps: 3 }).pipeDataStreamToResponse(response);
  }
  const tools = { look_up: ai.tool({ inputSchema: ai.jsonSchema(empty), execute }) };
  const history = await ai.convertToModelMessages(await ai.validateUIMessages({ messages }));
  const settings = { tools, stopWhen: ai.stepCountIs(3), maxRetries: 0, onError() {} };
  ai.streamText({ model: openai.chat("m"), messages: history, ...settings }).pipeUIMessageStreamToResponse(response);
}

createServer((request, response) =>
  route(request, response).catch((error) => response.writeHead(400).end(String(error))),
).listen(Number(process.argv[2]), "127.0.0.1");

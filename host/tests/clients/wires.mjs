// The official client of each wire, driven by the host's tests: a JSON command on each line of
// input, and on each line of output what the client made of the answer, in the same terms for all.

import { createInterface } from "node:readline";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";

const [origin, apiKey, model] = [process.argv[2], "sk-not-for-the-record", "m"];
const openai = new OpenAI({ baseURL: `${origin}/v1`, apiKey, maxRetries: 0, logLevel: "off" });
const anthropic = new Anthropic({ baseURL: origin, apiKey, maxRetries: 0, logLevel: "off" });
const google = new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: origin } });

const ofType = (items, type) => items.filter((item) => item.type === type);
const joined = (items, key) => items.map((item) => item[key]).join("");
const hello = { role: "user", content: "hello" };

// `ask` also gives the history that the client would send next, with a result for each call.
const wires = {
  chat: {
    async ask(stream, messages = [hello]) {
      const { completions } = openai.chat;
      const { choices, usage } = await (stream
        ? completions
            .stream({ model, messages, stream_options: { include_usage: true } })
            .finalChatCompletion()
        : completions.create({ model, messages }));
      const [{ message, finish_reason }] = choices;
      const calls = message.tool_calls ?? [];
      const results = calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "done" }));
      return {
        text: message.content,
        reasoning: message.reasoning_content,
        calls: calls.map((call) => [call.function.name, JSON.parse(call.function.arguments)]),
        reason: finish_reason,
        usage: [usage.prompt_tokens, usage.completion_tokens],
        next: [...messages, message, ...results],
      };
    },
    list: () => openai.models.list(),
  },
  responses: {
    async ask(stream, input = [hello]) {
      const { output, status, incomplete_details, usage } = await (stream
        ? openai.responses.stream({ model, input }).finalResponse()
        : openai.responses.create({ model, input }));
      const calls = ofType(output, "function_call");
      const result = ({ call_id }) => ({ type: "function_call_output", call_id, output: "done" });
      const parts = (type, key) => ofType(output, type).flatMap((item) => item[key]);
      return {
        text: joined(parts("message", "content"), "text"),
        reasoning: joined(parts("reasoning", "summary"), "text"),
        calls: calls.map((call) => [call.name, JSON.parse(call.arguments)]),
        reason: incomplete_details?.reason ?? status,
        usage: [usage?.input_tokens, usage?.output_tokens],
        next: [...input, ...output, ...calls.map(result)],
      };
    },
    count: async () =>
      (await openai.responses.inputTokens.count({ model, input: "hello" })).input_tokens,
    list: () => openai.models.list(),
  },
  messages: {
    async ask(stream, messages = [hello]) {
      const request = { model, max_tokens: 100, messages };
      const { content, stop_reason, usage } = await (stream
        ? anthropic.messages.stream(request).finalMessage()
        : anthropic.messages.create(request));
      const calls = ofType(content, "tool_use");
      const result = ({ id }) => ({ type: "tool_result", tool_use_id: id, content: "done" });
      const results = { role: "user", content: calls.map(result) };
      return {
        text: joined(ofType(content, "text"), "text"),
        reasoning: joined(ofType(content, "thinking"), "thinking"),
        calls: calls.map((call) => [call.name, call.input]),
        reason: stop_reason,
        usage: [usage.input_tokens, usage.output_tokens],
        next: [...messages, { role: "assistant", content }, results],
      };
    },
    count: async () =>
      (await anthropic.messages.countTokens({ model, messages: [hello] })).input_tokens,
    list: () => anthropic.models.list(),
  },
  gemini: {
    async ask(stream, contents = [{ role: "user", parts: [{ text: "hello" }] }]) {
      const chunks = await collect(
        stream
          ? await google.models.generateContentStream({ model, contents })
          : [await google.models.generateContent({ model, contents })],
      );
      const parts = chunks.flatMap((chunk) => chunk.candidates[0].content.parts);
      const calls = chunks.flatMap((chunk) => chunk.functionCalls ?? []);
      const result = ({ id, name }) => ({
        functionResponse: { id, name, response: { output: "done" } },
      });
      const { candidates, usageMetadata } = chunks.at(-1);
      const texts = (thought) => parts.filter((part) => Boolean(part.thought) === thought);
      return {
        text: joined(texts(false), "text"),
        reasoning: joined(texts(true), "text"),
        calls: calls.map((call) => [call.name, call.args]),
        reason: candidates[0].finishReason,
        usage: [usageMetadata.promptTokenCount, usageMetadata.candidatesTokenCount],
        next: [...contents, { role: "model", parts }, { role: "user", parts: calls.map(result) }],
      };
    },
    count: async () => (await google.models.countTokens({ model, contents: "hello" })).totalTokens,
    list: () => google.models.list(),
  },
};

async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

async function perform({ wire, act = "ask", stream, history }) {
  const answer = await wires[wire][act](stream, history);
  return act === "list" ? (await collect(answer)).map((one) => one.id ?? one.name) : answer;
}

for await (const line of createInterface({ input: process.stdin })) {
  const failure = ({ message, status }) => ({ failure: message, status });
  console.log(JSON.stringify(await perform(JSON.parse(line)).catch(failure)));
}
process.exit();

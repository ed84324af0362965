// Asks, picks the second card, declines the next question, and prints what the client saw.
import { HttpAgent } from "@ag-ui/client";

const agent = new HttpAgent({ url: process.argv[2], threadId: "thread-1" });
const outcomes = [];
const subscriber = { onRunFinishedEvent: ({ event }) => void outcomes.push(event.outcome) };
const run = (options) =>
  agent.runAgent({ forwardedProps: { enableThinking: true }, ...options }, subscriber);

agent.addMessage({ id: "m1", role: "user", content: "查询张三" });
await run();
const [cards] = outcomes[0].interrupts;
const payload = { selectedId: cards.metadata.candidates[1].id };
await run({ resume: [{ interruptId: cards.id, status: "resolved", payload }] });

agent.addMessage({ id: "m2", role: "user", content: "把他调到丹峰" });
await run();
await run({ resume: [{ interruptId: outcomes[2].interrupts[0].id, status: "cancelled" }] });

console.log(JSON.stringify({ outcomes, messages: agent.messages }));

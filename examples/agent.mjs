// An agent in JavaScript: it repeats an action whose reward was at least the mean reward so far.
//
//   npm install --prefix examples
//   yoked run restless --player zmq &
//   node examples/agent.mjs tcp://127.0.0.1:5555
import { Request } from "zeromq";

const socket = new Request({ receiveTimeout: 30_000, linger: 0 });
socket.connect(process.argv[2] ?? "tcp://127.0.0.1:5555");

async function sendRequest(message) {
  await socket.send(JSON.stringify(message));
  const reply = JSON.parse(await socket.receive());
  if (reply.type === "error") throw new Error(reply.message);
  return reply;
}

let reply;
do {
  reply = await sendRequest({ type: "hello", protocol: 1, name: "win-stay, lose-shift" });
  const { token } = reply;
  let action = 0;
  let totalReward = 0;
  let decisionCount = 0;
  while (reply.type !== "end") {
    const shouldStay = !reply.outcome || reply.outcome.reward * decisionCount >= totalReward;
    if (!shouldStay || !reply.legal.includes(action)) {
      action = reply.legal.find((candidate) => candidate > action) ?? reply.legal[0];
    }
    reply = await sendRequest({ type: "action", token, seq: reply.seq, action });
    totalReward += reply.outcome.reward;
    decisionCount += 1;
  }
  console.log(`Earned ${totalReward}`);
} while (reply.episodes_left > 0);
socket.close();

// Attaches the game in game.js to Maproom, with nothing of Maproom's but its .proto files.
//
//   npm install
//   MAPROOM_SERVER=127.0.0.1:7450 MAPROOM_TOKEN=... node simulator.js [SECONDS_A_TURN]
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";
import { Game, scenario } from "./game.js";

const { MAPROOM_SERVER = "127.0.0.1:7450", MAPROOM_TOKEN, MAPROOM_CA } = process.env;
const TURN_MS = 1000 * Number(process.argv[2] ?? 10);
const RETRY_MS = 200, PATIENCE_MS = 30_000;

const protos = loader.loadSync("maproom/v1/external.proto", {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  keepCase: true,
  enums: String,
  defaults: true,
});
const { ExternalService } = grpc.loadPackageDefinition(protos).maproom.v1;
const credentials = MAPROOM_CA ? grpc.credentials.createSsl(readFileSync(MAPROOM_CA)) : grpc.credentials.createInsecure();
const service = new ExternalService(MAPROOM_SERVER, credentials, { "grpc.max_reconnect_backoff_ms": 1000 });
const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${MAPROOM_TOKEN}`);

// The same hello every time: its `run` is what makes a new stream resume this exercise.
const hello = {
  simulator: "ford",
  run: randomUUID(),
  declaration: { contract_version: 1, files: { "ford.json": Buffer.from(JSON.stringify(scenario)) } },
};
const game = new Game();
const answers = new Map(); // by command id, so that a repeat is answered and not carried out
let latest = game.situation(), orders = [], stream = null, clock = null, heardAt = Date.now();
const isOver = () => latest.result !== "RESULT_UNSPECIFIED";

function attach() {
  const call = service.Attach(metadata);
  call.write({ hello });
  call.on("data", ({ welcome, receipt, delivery }) => {
    if (welcome) {
      if (!clock) console.log(welcome.exercise);
      clock ??= setInterval(endTurn, TURN_MS);
      stream = call;
      if (latest.turn >= welcome.next_turn) call.write({ situation: latest });
    } else if (receipt?.overloaded) {
      setTimeout(() => latest.turn === receipt.turn && stream?.write({ situation: latest }), RETRY_MS);
    } else if (receipt?.refusal) fail(receipt.refusal);
    else if (delivery) call.write({ acknowledgement: { command_id: delivery.id, ...answer(delivery) } });
  });
  call.on("error", () => {}); // the status says it all
  call.on("status", ({ code, details }) => {
    if (stream) heardAt = Date.now();
    stream = null;
    if (code === grpc.status.OK) {
      console.log(latest.result);
      process.exit(0);
    }
    if (code !== grpc.status.UNAVAILABLE || Date.now() - heardAt > PATIENCE_MS) fail(details);
    setTimeout(attach, RETRY_MS);
  });
}

function answer({ id, command }) {
  if (!answers.has(id)) {
    const objection = game.objectionTo(command.orders);
    if (command.turn < game.turn) answers.set(id, { status: "STATUS_LATE", reason: `it is turn ${game.turn} now` });
    else if (objection) answers.set(id, { status: "STATUS_REFUSED", reason: objection });
    else {
      orders = command.orders;
      answers.set(id, { status: "STATUS_EXECUTED" });
    }
  }
  return answers.get(id);
}

/** The clock does not wait: not for the commander, and not for a dropped connection. */
function endTurn() {
  game.play(orders);
  [latest, orders] = [game.situation(), []];
  stream?.write({ situation: latest });
  if (isOver()) clearInterval(clock);
}

function fail(cause) {
  console.error(`Error: ${cause}`);
  process.exit(1);
}

attach();

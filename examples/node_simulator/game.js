// This simulator's own rules: two tanks against two on a small plain, with a ford to hold.
const COLUMNS = 15, ROWS = 9, RANGE = 4, SIGHT = 7, SPEED = 2, HEALTH = 8, ROUNDS = 30;
const MAX_TURNS = 20, CAPTURE_TURNS = 12;
const FORD = { x: 7, y: 4 };

/** What Maproom is told, so that its advice and its map fit these rules. */
export const scenario = {
  name: "ford",
  game: "hex",
  briefing: `Hold the ford for ${CAPTURE_TURNS} turns, or destroy both enemy tanks.`,
  max_turns: MAX_TURNS,
  map: { ground: Array(ROWS).fill(".".repeat(COLUMNS)) },
  weapons: { gun: { range_hexes: RANGE, against_armour: 0.5, against_soft: 0.5, rounds: ROUNDS } },
  unit_types: {
    "light-tank": {
      movement_points: SPEED, scouting_hexes: SIGHT, health: HEALTH, armoured: true,
      weapons: ["gun"], fires_on_move: true,
    },
  },
  points: [{ name: "Ford", column: FORD.x, row: FORD.y, radius: 1, capture_turns: CAPTURE_TURNS }],
  sides: {
    blue: { start: { column: 0, row: 4, radius: 2 }, units: [{ type: "light-tank", count: 2 }] },
    red: { start: { column: 14, row: 4, radius: 2 }, units: [{ type: "light-tank", count: 2 }] },
  },
};

/** The hex in a direction, clockwise from 0 for east. Odd rows lie half a hex to the right. */
function neighbour({ x, y }, heading) {
  const odd = y & 1;
  const [across, down] = [[1, 0], [odd, 1], [odd - 1, 1], [-1, 0], [odd - 1, -1], [odd, -1]][heading];
  return { x: x + across, y: y + down };
}

function distance(a, b) {
  const slant = a.x - (a.y >> 1) - (b.x - (b.y >> 1)), down = a.y - b.y;
  return Math.max(Math.abs(slant), Math.abs(down), Math.abs(slant + down));
}

const onMap = ({ x, y }) => x >= 0 && x < COLUMNS && y >= 0 && y < ROWS;
const living = (tanks) => tanks.filter((tank) => tank.health > 0);
const tank = (id, x, y) => ({ id, type: "light-tank", x, y, health: HEALTH, rounds: [ROUNDS] });

function drive(unit, { action, x, y, heading, hexes }) {
  const goal = { move: { x, y }, advance: FORD, overwatch: FORD }[action];
  if (!goal && action !== "march") return;
  for (let step = 0; step < Math.min(hexes || SPEED, SPEED); step++) {
    const ways = goal ? [unit, ...[0, 1, 2, 3, 4, 5].map((way) => neighbour(unit, way))] : [neighbour(unit, heading)];
    const [best] = ways.filter(onMap).sort((a, b) => distance(a, goal) - distance(b, goal));
    if (best) Object.assign(unit, { x: best.x, y: best.y });
  }
}

export class Game {
  turn = 0;
  ours = [tank(1, 0, 3), tank(2, 0, 5)];
  theirs = [tank(1, 14, 3), tank(2, 14, 5)];
  ford = { id: 1, ...FORD, owner: "OWNER_UNSPECIFIED", held_turns: 0 };
  tracks = new Map();
  events = [];
  dice = 1;

  /** Why orders cannot be carried out, if they cannot. */
  objectionTo(orders) {
    const stray = orders.find((order) => !this.ours[order.unit - 1]?.health);
    return stray && `there is no living tank ${stray.unit}`;
  }

  play(orders) {
    this.events = [];
    for (const order of orders) {
      const unit = this.ours[order.unit - 1], target = this.theirs[order.target - 1];
      if (target) this.events.push({ kind: this.fire(unit, target), unit: unit.id, contact: target.id, amount: 1 });
      drive(unit, order);
    }
    for (const enemy of living(this.theirs)) {
      const target = living(this.ours).find((unit) => distance(unit, enemy) <= RANGE);
      const shot = target ? this.fire(enemy, target) : drive(enemy, { action: "advance", hexes: 1 });
      const kind = { hit: "damaged", kill: "lost" }[shot];
      if (kind) this.events.push({ kind, unit: target.id, amount: 1 });
    }
    const [we, they] = [this.ours, this.theirs].map((side) => living(side).some((unit) => distance(unit, FORD) <= 1));
    const holder = we === they ? null : we ? "OWNER_OURS" : "OWNER_THEIRS";
    const held_turns = !holder ? 0 : holder === this.ford.owner ? this.ford.held_turns + 1 : 1;
    Object.assign(this.ford, { owner: holder ?? this.ford.owner, held_turns });
    this.turn++;
    this.scout();
  }

  fire(unit, target) {
    unit.rounds[0]--;
    if (!target.health || distance(unit, target) > RANGE || this.roll() < 0.5) return "miss";
    return --target.health ? "hit" : "kill";
  }

  roll() {
    this.dice = (this.dice * 48271) % 2147483647;
    return this.dice / 2147483647;
  }

  scout() {
    for (const track of this.tracks.values()) track.age_turns++;
    for (const { id, type, x, y, health } of this.theirs) {
      const seen = living(this.ours).some((unit) => distance(unit, { x, y }) <= SIGHT);
      if (seen) this.tracks.set(id, { id, type, x, y, health, age_turns: 0 });
    }
  }

  situation() {
    const harm = (side) => side.reduce((sum, unit) => sum + HEALTH - unit.health, 0);
    const [score, enemy_score] = [harm(this.theirs), harm(this.ours)];
    const captured = this.ford.held_turns >= CAPTURE_TURNS && this.ford.owner;
    let result = "RESULT_UNSPECIFIED";
    if (!living(this.theirs).length || captured === "OWNER_OURS") result = "RESULT_WIN";
    else if (!living(this.ours).length || captured) result = "RESULT_LOSS";
    else if (this.turn >= MAX_TURNS) result = ["RESULT_LOSS", "RESULT_DRAW", "RESULT_WIN"][Math.sign(score - enemy_score) + 1];
    const { turn, ours: units, events } = this;
    const contacts = [...this.tracks.values()];
    return structuredClone({ turn, units, contacts, objectives: [this.ford], events, score, enemy_score, result });
  }
}

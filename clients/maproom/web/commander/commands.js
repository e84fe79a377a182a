const KEY_NAMES = { " ": "Space", Escape: "Esc" };
const GESTURE_HELP = [
  ["Select a unit", "Click or tap it. Shift+click adds or removes one."],
  [
    "Select several",
    "Shift+drag a box, or press Box and drag. A double click takes the whole type.",
  ],
  [
    "Give an order",
    "With units selected, click or tap where it applies, and choose from the menu.",
  ],
  ["The menu at any point", "Right-click, or press and hold. It works on your own units too."],
  ["Other orders, and groups", "Order… has those that need no point, and saves the selection."],
  ["Pan and zoom", "Drag; scroll or pinch."],
];

/** Returns a key as a command names it, such as "n", "Shift+n", "?", "Shift+1" or "Ctrl+Enter". */
function describeKeyEvent({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  const digit = /^Digit([1-9])$/.exec(code)?.[1];
  const isSymbol = !digit && /^[^\p{L} ]$/u.test(key); // Shift is part of typing it
  const name = digit ?? (key.length === 1 ? key.toLowerCase() : key);
  const modifiers = { Ctrl: ctrlKey || metaKey, Alt: altKey, Shift: shiftKey && !isSymbol };
  return [...Object.keys(modifiers).filter((modifier) => modifiers[modifier]), name].join("+");
}

const formatKey = (key) =>
  key.replace(/(^|\+)([^+]+)$/, (_, prefix, name) => {
    const shownName = KEY_NAMES[name] ?? (name.length === 1 ? name.toUpperCase() : name);
    return `${prefix}${shownName}`;
  });

/**
 * The board's commands, with their keys, their buttons and the help overlay. A command has `label`,
 * `group` and `run(keyEvent)`, and optionally:
 *   key, otherKeys, keyText   as `describeKeyEvent` gives them; the last replaces them in the help
 *   description               for the help, instead of the label
 *   toolbar                   it has a button on the map
 *   scope                     "map": only while the map has the focus; "anywhere": in a field too
 *   repeats                   holding its key repeats it
 *   isOffered(), isAvailable(), isPressed()
 */
class CommandRegistry {
  constructor(board) {
    Object.assign(this, { board, commands: [] });
    this.toolbar = createElement("div", {
      className: "toolbar",
      role: "group",
      "aria-label": "Map layers",
    });
    this.help = createElement("dialog", {
      className: "help",
      "aria-label": "Help",
      onclick: ({ target }) => target === this.help && this.help.close(),
    });
  }

  add(command) {
    this.commands.push(command);
    return command;
  }

  listOffered() {
    return this.commands.filter((command) => command.isOffered?.() ?? true);
  }

  run(command, keyEvent) {
    if (command.isAvailable?.() ?? true) command.run(keyEvent);
    else this.board.announce(`${command.label} is not available now.`);
    this.showToolbar();
  }

  /** Runs the command of a key, if it has one where the focus is, and returns whether it did. */
  handleKey(event) {
    const [target] = event.composedPath();
    if (target.closest?.("dialog, [role=menu]")) return false;
    const key = describeKeyEvent(event);
    const isTyping = target.matches?.("input:not([type=checkbox], [type=range]), textarea");
    // A menu takes letters, to choose the entry that begins with one.
    const isFieldKey = isTyping || (target.matches?.("select") && !key.startsWith("Ctrl+"));
    const command = this.listOffered().find(
      ({ key: mainKey, otherKeys = [], scope }) =>
        [mainKey, ...otherKeys].includes(key) &&
        (scope === "map" ? target === this.board.map.canvas : !isFieldKey || scope === "anywhere"),
    );
    if (command && (command.repeats || !event.repeat)) this.run(command, event);
    return Boolean(command);
  }

  /** With `isEnabled` false the button looks disabled, and its command says why when pressed. */
  describeButton(command, isEnabled = command.isAvailable?.() ?? true) {
    const { label, description = label, key } = command;
    return describeElement(
      "button",
      {
        "data-key": label,
        title: key ? `${description} (${formatKey(key)})` : description,
        "aria-disabled": !isEnabled,
        ...(command.isPressed && { "aria-pressed": Boolean(command.isPressed()) }),
        onclick: () => this.run(command),
      },
      label,
    );
  }

  showToolbar() {
    const commands = this.listOffered().filter(({ toolbar }) => toolbar);
    updateChildren(
      this.toolbar,
      commands.map((command) => this.describeButton(command)),
    );
  }

  openHelp(...extraButtons) {
    const createSection = (title, className, entries) =>
      createElement(
        "section",
        { className },
        createElement("h3", {}, title),
        createElement(
          "dl",
          {},
          entries.map(([term, text]) => [
            createElement("dt", {}, term),
            createElement("dd", {}, text),
          ]),
        ),
      );
    const keyedCommands = this.listOffered().filter(({ key }) => key);
    const keySections = [...Map.groupBy(keyedCommands, ({ group }) => group)].map(
      ([group, commands]) =>
        createSection(
          group,
          "keys",
          commands.map(({ key, keyText, description, label }) => [
            createElement("kbd", {}, keyText ?? formatKey(key)),
            description ?? label,
          ]),
        ),
    );
    const { action_kinds, board } = this.board.data;
    const hints = action_kinds.includes("click") ? [["In this game", board.hint]] : [];
    const closeButton = createElement(
      "button",
      { autofocus: true, onclick: () => this.help.close() },
      "Close",
    );
    this.help.replaceChildren(
      createElement("div", { className: "help-head" }, [
        createElement("h2", {}, "Mouse, touch and keys"),
        extraButtons,
        closeButton,
      ]),
      createElement("div", { className: "help-body", tabIndex: 0 }, [
        createSection("Mouse and touch", "gestures", [...GESTURE_HELP, ...hints]),
        createElement("div", { className: "key-columns" }, keySections),
      ]),
    );
    this.help.showModal();
  }
}

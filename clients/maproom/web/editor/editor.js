const COPY_NOTICE =
  "Another tab has changed this draft, so this tab continues on a copy. New or open lists both.";

/** The state of one open draft, and the operations on it. `EditorView` draws it. */
class Editor {
  constructor(app, draft) {
    const { schema, presets, symbols } = app.catalogue.games[draft.fields.game];
    Object.assign(this, { app, draft, presets, symbols, root: app.root });
    this.game = GAME_LAYOUTS[draft.fields.game];
    this.schema = new Schema(schema);
    this.history = new UndoHistory(addPresets(draft.fields, presets));
    this.controls = new ValueControls(this);
    this.problems = new Problems(this);
    this.lineOfSight = new LineOfSight(this);
    this.map = new EditorMap(this);
    this.tabs = [...this.game.tabs, CHECK_TAB];
    [this.tab] = this.tabs;
    Object.assign(this, { selection: null, openFolds: new Set(), isStrokeActive: false });
    this.tool = createSelectTool(this);
    this.brush = { radius: 1, stepM: 20 };
    this.placedSideIndex = 0;
    this.committedFields = this.fields;
    this.view = new EditorView(this);
    this.problems.scheduleValidation();
  }

  get fields() {
    return this.history.fields;
  }

  serializeDraft() {
    return JSON.stringify(removePresets(this.fields, this.presets));
  }

  render() {
    this.map.update();
    if (!this.isStrokeActive && this.app.editor === this) this.app.render();
  }

  notify(text, isError = false) {
    this.app.notify(text, isError);
  }

  callServer(method, parameters) {
    return this.app.callServer(method, parameters);
  }

  /** Replaces the fields. `label` completes "Undo", and `mergeKey` is as in `UndoHistory.push`. */
  edit(fields, label, mergeKey = null) {
    if (!isEqual(fields, this.fields)) this.history.push(fields, label, mergeKey);
    if (this.isStrokeActive) this.render();
    else this.commitEdit();
  }

  endStroke() {
    this.isStrokeActive = false;
    this.history.endMerge();
    this.commitEdit();
  }

  commitEdit() {
    const previous = this.committedFields;
    this.committedFields = this.fields;
    if (previous !== this.fields) {
      if (!this.app.notice?.outlivesEdits) this.app.clearNotice();
      this.storeDraft("edited");
      this.problems.scheduleValidation();
      if (["map", "grounds"].some((key) => previous[key] !== this.fields[key]))
        this.lineOfSight.refresh();
    }
    this.render();
  }

  storeDraft(state) {
    const draft = { ...this.draft, state, fields: removePresets(this.fields, this.presets) };
    try {
      this.draft = this.app.drafts.write(draft);
      this.isStored = true;
    } catch {
      this.isStored = false;
      return;
    }
    if (draft.id && draft.id !== this.draft.id)
      this.app.notice = { text: COPY_NOTICE, outlivesEdits: true };
  }

  /** `direction` is "undo" or "redo". */
  stepHistory(direction) {
    if (this.isStrokeActive) return;
    const label = this.history[direction]();
    if (label === undefined) return;
    this.controls.discardTypedText();
    if (this.selection && !isDefined(getValue(this.fields, this.selection))) this.selection = null;
    this.commitEdit();
    if (!this.app.notice) this.notify(`${direction === "undo" ? "Undone" : "Redone"}: ${label}.`);
  }

  /** Adds `value` to a list, or to a mapping under `name`. Returns its path, or null if it is full. */
  appendItem(collectionPath, value, label, mergeKey, name) {
    const node = this.schema.find(collectionPath);
    const count = listKeys(getValue(this.fields, collectionPath)).length;
    const maxCount = node.maxItems ?? node.maxProperties ?? Infinity;
    if (count >= maxCount) {
      this.notify(
        `${this.describePath(collectionPath)}: a scenario can have at most ${maxCount}.`,
        true,
      );
      return null;
    }
    const path = [...collectionPath, node.kind === "list" ? count : name];
    const fields = setValue(this.fields, path, value);
    this.edit(this.game.afterAdd?.(fields, path) ?? fields, label, mergeKey);
    return path;
  }

  createValue(path, node = this.schema.find(path)) {
    const create = lookUpPath(this.game.items, path)?.create;
    return (
      create?.(this, path) ??
      this.game.createValue?.(this, path, node) ??
      this.schema.createValue(node)
    );
  }

  removeSelection() {
    if (this.map.features.some((feature) => this.map.isSelected(feature)))
      removeItem(this, this.selection);
  }

  setTool(tool = createSelectTool(this)) {
    this.tool = tool;
    this.render();
  }

  /** Moves the focus to the map. Esc returns it to `button`. */
  focusMapFrom(button) {
    this.toolButton = button;
    this.map.canvas.focus();
  }

  setTab(tab) {
    this.tab = tab;
    this.setTool();
  }

  /** Selects what was pressed on the map, and shows its form. */
  select(path) {
    this.selection = path;
    if (path) {
      this.tab = this.findTab(path);
      this.unfold(path);
      this.view.pendingScroll = { path };
    }
    this.render();
  }

  /** Selects an item of a form, and moves the map's cursor to it. */
  selectInForm(path) {
    this.select(path);
    const feature = this.map.features.find((item) => this.map.isSelected(item));
    if (!feature) return;
    this.map.panTo(feature.position, 0);
    this.map.setCursor(feature.position, false);
  }

  /** Opens the tab, the item and the folds that hold `path`, and focuses its control. */
  reveal(path) {
    const itemPaths = path
      .map((_, index) => path.slice(0, index + 1))
      .filter((prefix) => this.isItem(prefix));
    this.tool = createSelectTool(this);
    this.selection = itemPaths.at(-1) ?? null;
    this.tab = this.findTab(path);
    this.unfold(path);
    this.view.pendingScroll = { path, takesFocus: true };
    this.render();
  }

  isItem(path) {
    const parentKind = this.schema.find(path.slice(0, -1))?.kind;
    const isReference =
      findReferredCollection(this.game, path) ||
      findReferredCollection(this.game, path.slice(0, -1), true);
    return (
      Boolean(lookUpPath(this.game.items, path)) ||
      (["list", "mapping"].includes(parentKind) && !isReference)
    );
  }

  unfold(path) {
    for (const [index, key] of path.entries()) {
      const parentPath = path.slice(0, index);
      const primaryKeys = lookUpPath(this.game.primaryKeys, parentPath);
      if (primaryKeys && !primaryKeys.includes(key)) this.openFolds.add(getPathKey(parentPath));
    }
    if (this.game.foldedKeys.includes(path[0])) this.openFolds.add(getPathKey(["fold", path[0]]));
  }

  /** Keeps the selection and the open fold of an entry that is about to be renamed. */
  movePaths(oldPath, newPath) {
    if (this.selection && startsWithPath(this.selection, oldPath))
      this.selection = [...newPath, ...this.selection.slice(oldPath.length)];
    if (this.openFolds.delete(getPathKey(oldPath))) this.openFolds.add(getPathKey(newPath));
  }

  /** Returns the tab with the longest pattern that `path` starts with, or else the game's last. */
  findTab(path) {
    for (let length = path.length; length > 0; length--) {
      const prefix = path.slice(0, length);
      const tab = this.tabs.find(({ patterns }) =>
        patterns.some((pattern) => matchesPattern(prefix, pattern)),
      );
      if (tab) return tab;
    }
    return this.game.tabs.at(-1);
  }

  getItemLayout(path) {
    return { noun: "entry", ...lookUpPath(this.game.items, path) };
  }

  getItemTitle(path) {
    const { noun, describe } = this.getItemLayout(path);
    const name = describe?.(this, path)[0] ?? getEntryName(this.fields, path);
    return String(name ?? `${formatKey(noun)} ${path.at(-1) + 1}`);
  }

  /** Returns a field's `label`, its `help`, and the text that stands for an `empty` value. */
  describeField(path) {
    const key = path.at(-1);
    const { labels } = this.game;
    const isSetting = this.schema.find(path.slice(0, -1))?.kind === "section";
    const entry =
      lookUpPath(labels, path) ?? (isSetting ? getValue(labels, [`**.${key}`]) : undefined);
    const [label, help, empty] = typeof entry === "string" ? [entry] : (entry ?? []);
    const description = isSetting ? this.schema.find(path)?.description?.replaceAll("`", '"') : "";
    return {
      label: label ?? (isSetting ? formatKey(key) : this.getItemTitle(path)),
      help: help ?? description,
      empty,
    };
  }

  getLabel(path) {
    return this.describeField(path).label;
  }

  /** Returns the labels of the keys of `path` from `firstIndex` on, for a person to read. */
  describePath(path, firstIndex = 0) {
    return path
      .map((_, index) => this.getLabel(path.slice(0, index + 1)))
      .slice(firstIndex)
      .join(" › ");
  }
}

/** Compares JSON values, including the order of their keys. Shared parts are not walked. */
function isEqual(a, b) {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  const [entries, otherEntries] = [listEntries(a), listEntries(b)];
  return (
    Array.isArray(a) === Array.isArray(b) &&
    entries.length === otherEntries.length &&
    entries.every(
      ([key, value], index) =>
        key === otherEntries[index][0] && isEqual(value, otherEntries[index][1]),
    )
  );
}

/** Returns `fields` with the entries that every scenario has, so that the forms list them. */
function addPresets(fields, presets) {
  for (const [collection, entries] of Object.entries(presets)) {
    const ownEntries = fields[collection] ?? {};
    if (!isObject(ownEntries)) continue;
    const merged = { ...entries, ...ownEntries };
    for (const [name, preset] of Object.entries(entries))
      if (isObject(merged[name])) merged[name] = { ...preset, ...merged[name] };
    fields = { ...fields, [collection]: merged };
  }
  return fields;
}

/** The inverse of `addPresets`, which keeps a downloaded file short. */
function removePresets(fields, presets) {
  for (const [collection, entries] of Object.entries(presets)) {
    const isEmpty = (value) => isObject(value) && !listKeys(value).length;
    for (const [name, preset] of Object.entries(entries)) {
      for (const [key, value] of Object.entries(preset))
        if (isEqual(getValue(fields, [collection, name, key]), value))
          fields = setValue(fields, [collection, name, key], undefined);
      if (isEmpty(getValue(fields, [collection, name])))
        fields = setValue(fields, [collection, name], undefined);
    }
    if (isEmpty(fields[collection])) fields = setValue(fields, [collection], undefined);
  }
  return fields;
}

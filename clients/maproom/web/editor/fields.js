// A scenario's fields are immutable JSON, so versions share all that an edit leaves unchanged.
// A path is a list of keys and indices. An imported file can hold any value at any path.

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const asObject = (value) => (isObject(value) ? value : {});
const asList = (value) => (Array.isArray(value) ? value : []);
const listEntries = (value) =>
  Array.isArray(value) ? [...value.entries()] : Object.entries(asObject(value));
const listKeys = (value) => listEntries(value).map(([key]) => key);
const getPathKey = (path) => JSON.stringify(path);
const startsWithPath = (path, prefix) => prefix.every((key, index) => path[index] === key);
const isSamePath = (path, other) => path?.length === other.length && startsWithPath(path, other);

/** Returns `value` as a number, or `fallback` if it is none. */
function toNumber(value, fallback = 0) {
  const number = typeof value === "string" ? parseFloat(value.replace(",", ".")) : value;
  return Number.isFinite(number) ? number : fallback;
}

/** Returns the value at `path`. A missing value and null are both undefined. */
function getValue(fields, path) {
  let value = fields;
  for (const key of path)
    value = typeof value === "object" && value && Object.hasOwn(value, key) ? value[key] : null;
  return value ?? undefined;
}

/** Returns a copy of `fields` with `value` at `path`. undefined removes the key or the item. */
function setValue(fields, [key, ...rest], value) {
  if (key === undefined) return value;
  const child = setValue(getValue(fields, [key]), rest, value);
  if (typeof key === "number")
    return asList(fields).toSpliced(key, 1, ...[child].filter(isDefined));
  const copy = { ...asObject(fields), [key]: child };
  if (child === undefined) delete copy[key];
  return copy;
}

const isDefined = (value) => value !== undefined;
const mergeValues = (fields, path, values) =>
  setValue(fields, path, { ...asObject(getValue(fields, path)), ...values });

/** Renames the key at `path`, which keeps its position. */
function renameKey(fields, path, newKey) {
  const parentPath = path.slice(0, -1);
  const entries = listEntries(getValue(fields, parentPath));
  const renamed = entries.map(([key, value]) => [key === path.at(-1) ? newKey : key, value]);
  return setValue(fields, parentPath, Object.fromEntries(renamed));
}

/** Returns the existing paths that match a dotted `pattern`, in which `*` is any key or index. */
function findPaths(fields, pattern) {
  let paths = [[]];
  for (const part of pattern.split("."))
    paths = paths.flatMap((path) =>
      (part === "*" ? listKeys(getValue(fields, path)) : [part]).map((key) => [...path, key]),
    );
  return paths.filter((path) => isDefined(getValue(fields, path)));
}

function matchesPattern(path, pattern) {
  const parts = pattern.split(".");
  return parts.length === path.length && parts.every((part, i) => part === "*" || part === path[i]);
}

/** Returns the value in `valuesByPattern` of the first pattern that `path` matches. */
const lookUpPath = (valuesByPattern, path) =>
  Object.entries(valuesByPattern).find(([pattern]) => matchesPattern(path, pattern))?.[1];

/** Returns the first of `format(1)`, `format(2)` and so on that is not in `usedNames`. */
function createUniqueName(usedNames, format) {
  let number = 1;
  while (usedNames.includes(format(number))) number++;
  return format(number);
}

/** Turns a key such as `min_range_km` into a label. */
function formatKey(key) {
  const text = String(key)
    .replace(/_(km|m|hexes)$/, " ($1)")
    .replace(/_deg$/, " (degrees)")
    .replaceAll("_", " ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

const createRandomId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

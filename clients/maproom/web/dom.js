// A component's scripts are concatenated into one module, and this one comes first.

/** Creates an element. Children that are strings become text, never markup. */
function createElement(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  setProperties(node, properties);
  node.append(...flattenChildren(children));
  return node;
}

/**
 * Like `createElement`, but returns a plain description, for `updateChildren`. It is much cheaper
 * where an element of an earlier update will be reused.
 */
function describeElement(tag, properties = {}, ...childNodes) {
  return { localName: tag, properties, childNodes };
}

const createFromDescription = (description) => updateNode(null, description);
const flattenChildren = (children) => children.flat(3).filter((child) => child || child === 0);

function setProperties(node, properties) {
  const previous = node.properties;
  node.properties = properties;
  for (const name in properties) {
    const value = properties[name];
    // A handler property that returns false cancels its event, so the result is discarded.
    if (name.startsWith("on")) node[name] ??= (event) => void node.properties[name](event);
    else if (!(name in node)) {
      if (node.getAttribute(name) !== `${value}`) node.setAttribute(name, value);
    } else if (name === "style") {
      if (previous?.style !== value) node.style = value;
    } else if (!previous || node[name] !== value) node[name] = value;
  }
}

/**
 * Children with the same key are versions of one another. An element that `createElement` did not
 * create is its own key.
 */
function getChildKey(child) {
  if (typeof child !== "object" || child instanceof Text) return "text";
  const { localName, properties } = child;
  if (!properties) return child;
  const key = properties["data-key"] ?? properties["aria-label"];
  return (child.updateKey ??= `${localName} ${Object.keys(properties)} ${key}`);
}

/** Returns `node`, updated to match `child`. Without a `node`, it returns a new one or `child`. */
function updateNode(node, child) {
  if (child instanceof Node && (!node || node === child)) return child;
  if (child.properties) {
    const element = node ?? document.createElement(child.localName);
    reconcileChildren(element, [...child.childNodes]);
    setProperties(element, child.properties);
    return element;
  }
  const text = `${child.data ?? child}`;
  if (node && node.data !== text) node.data = text;
  return node ?? new Text(text);
}

function reconcileChildren(parent, children) {
  const updates = flattenChildren(children);
  const current = [];
  for (let node = parent.firstChild; node; node = node.nextSibling) current.push(node);
  const hasSameKey = (node, index) => getChildKey(node) === getChildKey(updates[index]);
  if (current.length === updates.length && current.every(hasSameKey))
    return current.forEach((node, index) => updateNode(node, updates[index]));
  const reusable = Map.groupBy(current, getChildKey);
  const nodes = updates.map((child) =>
    updateNode(reusable.get(getChildKey(child))?.shift(), child),
  );
  for (const unused of [...reusable.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Like `replaceChildren`, but updates nodes in place, which keeps focus, selection and open menus.
 * A child is a string, a node or the result of `describeElement`.
 */
function updateChildren(parent, ...children) {
  const focused = parent.getRootNode().activeElement;
  reconcileChildren(parent, children);
  // Moving a node removes its focus.
  if (focused?.isConnected && focused !== parent.getRootNode().activeElement)
    focused.focus({ preventScroll: true });
}

/** Returns `canvas`. Assigning a size clears and reallocates it, even if the size is the same. */
function resizeCanvas(canvas, { width, height }) {
  const hasSize = canvas.width === width && canvas.height === height;
  return hasSize ? canvas : Object.assign(canvas, { width, height });
}

/** JSON values in sessionStorage, which survive a reload of this tab. */
const tabStorage = {
  get: (key) => JSON.parse(sessionStorage.getItem(`maproom-${key}`)),
  set: (key, value) => sessionStorage.setItem(`maproom-${key}`, JSON.stringify(value)),
};

const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

const STORAGE_KEY = "maproom-credentials";

const loadCredentials = () => JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? {};
const saveCredentials = (credentials) =>
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(credentials));

const JOIN_PREFIX = "#join=";

/** Moves a link's `token`, `code` or `#join=TOKEN` from the URL into sessionStorage. */
function consumeLink() {
  const url = new URL(location.href);
  const link = {};
  for (const name of ["token", "code"]) {
    if (url.searchParams.has(name)) link[name] = url.searchParams.get(name);
    url.searchParams.delete(name);
  }
  if (url.hash.startsWith(JOIN_PREFIX)) {
    link.token = url.hash.slice(JOIN_PREFIX.length);
    url.hash = "";
  }
  if (!Object.keys(link).length) return;
  saveCredentials({ ...loadCredentials(), link });
  // st.query_params would push a new history entry, and leave the link in the previous one.
  history.replaceState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate")); // Streamlit reads the URL again
}

// A join link that is opened in a tab with the console only changes the fragment.
addEventListener("hashchange", () => {
  if (location.hash.startsWith(JOIN_PREFIX)) location.reload();
});

// A document from the back/forward cache has a server session that missed any later sign-out.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  document.body.replaceChildren();
  location.reload();
});

/**
 * Stores the session's credentials in the tab, and gives them to the next session after a reload.
 */
export default function ({ data, setStateValue }) {
  if (data.credentials) return saveCredentials(data.credentials);
  consumeLink();
  setStateValue("stored", { ...loadCredentials(), session_id: data.session_id });
}

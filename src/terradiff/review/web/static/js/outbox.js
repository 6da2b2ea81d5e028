// The actions that the server has not confirmed, in order. The browser keeps them through a reload.
// Its storage belongs to one port, but its cookies belong to all. So they hold a copy, for a server
// that comes back on another port.

// Each entry has a key of its own, so that no tab writes over another's.
const PREFIX = `terradiff ${location.pathname} `;
const COOKIE = /^waiting-(\d*)-(\d+)=(.*)$/;
const [COOKIE_LENGTH, MOST_COOKIES, YEAR_SECONDS] = [4000, 40, 365 * 86_400];

const stored = () =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => JSON.parse(localStorage.getItem(key)))
    .sort((a, b) => a.time - b.time);

const cookies = () =>
  document.cookie
    .split("; ")
    .flatMap((cookie) => (COOKIE.test(cookie) ? [cookie.match(COOKIE).slice(1)] : []))
    .sort((a, b) => a[1] - b[1]);

function setCookie(port, index, text) {
  const scope = `path=${location.pathname}; samesite=strict; max-age=${text ? YEAR_SECONDS : 0}`;
  document.cookie = `waiting-${port}-${index}=${text}; ${scope}`;
}

const pack = (entry) =>
  btoa(
    new TextEncoder()
      .encode(JSON.stringify(entry))
      .reduce((text, byte) => text + String.fromCharCode(byte), ""),
  );
const unpack = (text) =>
  JSON.parse(new TextDecoder().decode(Uint8Array.from(atob(text), (c) => c.charCodeAt(0))));

export class Outbox {
  /** Whether all of them would follow the server to another port. */
  isPortable = true;

  constructor() {
    const copies = {};
    for (const [port, index, text] of cookies()) {
      if (port === location.port) continue;
      copies[port] = (copies[port] ?? "") + text;
      setCookie(port, index, "");
    }
    // A stop ends each entry, so one that was cut short is left out.
    for (const text of Object.values(copies))
      text.split(".").slice(0, -1).map(unpack).forEach(store);
    this.entries = stored();
    this.#copy();
  }

  add(entry) {
    entry.time = Math.max(Date.now(), (this.entries.at(-1)?.time ?? 0) + 1);
    this.entries.push(entry);
    store(entry);
    this.#copy();
  }

  remove(entry) {
    this.entries = this.entries.filter((each) => each !== entry);
    localStorage.removeItem(PREFIX + entry.action.token);
    this.#copy();
  }

  #copy() {
    const text = stored().reduce((all, entry) => `${all}${pack(entry)}.`, "");
    this.isPortable = text.length <= COOKIE_LENGTH * MOST_COOKIES;
    const old = cookies().filter(([port]) => port === location.port).length;
    const needed = Math.min(Math.ceil(text.length / COOKIE_LENGTH), MOST_COOKIES);
    for (let index = 0; index < Math.max(old, needed); index++) {
      setCookie(
        location.port,
        index,
        text.slice(index * COOKIE_LENGTH, (index + 1) * COOKIE_LENGTH),
      );
    }
  }
}

function store(entry) {
  try {
    localStorage.setItem(PREFIX + entry.action.token, JSON.stringify(entry));
  } catch {
    // The storage is full. The tab still holds the entry, and asks before it is closed.
  }
}

// What one tab keeps over a reload, whatever the session's other tabs do meanwhile.
// A browser may be set to refuse storage. The tab then starts as a new one would.

// The token tells this session from an earlier one that had the same port.
const keyOf = (name: string): string => `${name} ${location.search}`;

export function saveInTab(name: string, value: object): void {
  try {
    sessionStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {
    // See above.
  }
}

export function loadFromTab<T extends object>(name: string): Partial<T> {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(name)) ?? "{}") as Partial<T>;
  } catch {
    return {};
  }
}

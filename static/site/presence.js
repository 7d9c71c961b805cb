/** Keeps an active person signed in, and notices when the server has signed an idle one out. */

/**
 * @param {string} url answers with the seconds left until idle sign-out
 * @param {() => void} onSignedOut
 */
export function watchPresence(url, onSignedOut) {
  // Looking at one case for minutes sends no request, yet the reader is there.
  let active = false;
  for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) {
    addEventListener(type, () => (active = true), { capture: true, passive: true });
  }

  async function check() {
    let wait = 10;
    try {
      const response = await fetch(url, { headers: active ? {} : { "X-Background": "1" } });
      if (!response.ok) throw new Error(`Error ${response.status}`);
      active = false;
      const { secondsLeft } = await response.json();
      if (secondsLeft <= 0) return onSignedOut();
      wait = Math.min(60, secondsLeft / 2 + 0.2);
    } catch {
      // The network or the site is away; ask again soon.
    }
    setTimeout(check, wait * 1000);
  }
  setTimeout(check, 1000);
}

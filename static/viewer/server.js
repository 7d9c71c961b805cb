/** Talks to the server, and keeps trying until it has answered. */

const PATIENCE_MS = 15_000;
const PAUSES_MS = [300, 1000, 2000, 4000];

/** The server said no, so trying again would not help. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{code?: string, detail?: string}} body
   */
  constructor(status, body) {
    super(body.detail ?? Object.entries(body).flat().join(" "));
    this.status = status;
    this.code = body.code;
  }
}

/**
 * A GET, or with a body a POST. The server stores a read once however often it is sent.
 * @param {string} url
 * @param {{body?: object, onRetry?: (cause: string) => void}} [options] The cause is a sentence.
 * @returns {Promise<any>}
 * @throws {Refusal}
 */
export async function ask(url, { body, onRetry } = {}) {
  for (let attempt = 0; ; attempt++) {
    // Only a person's own act may put off the idle sign-out.
    const answer = await send(url, body, !body || attempt > 0).catch(() => null);
    if (answer?.ok) return answer.body;
    if (answer && answer.status < 500 && ![408, 429].includes(answer.status)) {
      throw new Refusal(answer.status, answer.body);
    }
    onRetry?.(answer?.body?.detail ?? "The server does not answer.");
    const pause = PAUSES_MS[Math.min(attempt, PAUSES_MS.length - 1)];
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/**
 * Fails on all that is not JSON, such as a proxy's own page, which says nothing of the read.
 * @param {string} url
 * @param {object | undefined} body
 * @param {boolean} background
 */
async function send(url, body, background) {
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: {
      "Content-Type": "application/json",
      // Read each time, since signing in again in another tab changes it.
      "X-CSRFToken": document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "",
      ...(background && { "X-Background": "1" }),
    },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  return { ok: response.ok, status: response.status, body: await response.json() };
}

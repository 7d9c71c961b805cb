/** Behaviour of every management page. */

import { watchPresence } from "./presence.js";

// A form may be renewing the session, so its answer gets time to arrive.
let patientUntil = 0;
addEventListener("submit", () => (patientUntil = Date.now() + 20_000));

watchPresence(document.body.dataset.presence ?? "", () => {
  // The server answers with the sign-in page, which takes this one off an unattended screen.
  setTimeout(
    () => location.assign(location.pathname + location.search),
    Math.max(0, patientUntil - Date.now()),
  );
});

// htmx shows nothing of a failed request, so a job's meter would only stand still.
const outage = Object.assign(document.createElement("p"), { className: "note error" });
outage.setAttribute("role", "alert");
addEventListener("htmx:afterRequest", (event) => {
  /** @type {XMLHttpRequest | undefined} */
  const request = /** @type {CustomEvent} */ (event).detail.xhr;
  if (request?.status !== 503 || !request.responseText.startsWith("{")) return outage.remove();
  const { detail } = JSON.parse(request.responseText);
  if (outage.isConnected && outage.textContent === detail) return;
  outage.textContent = detail;
  document.querySelector("main")?.prepend(outage);
});

// Reloading a page that answered a form would send the form again.
const address = document.querySelector("[data-reload-as]")?.getAttribute("data-reload-as");
if (address) history.replaceState(null, "", address);

for (const button of document.querySelectorAll("button[data-copy]")) {
  button.addEventListener("click", async () => {
    const input = document.getElementById(button.getAttribute("data-copy") ?? "");
    if (!(input instanceof HTMLInputElement)) return;
    input.select();
    await navigator.clipboard.writeText(input.value);
    button.textContent = "Copied";
  });
}

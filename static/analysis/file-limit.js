/** Refuses a file that is too large before it is sent. The server checks again. */

for (const input of document.querySelectorAll("input")) {
  const most = Number(input.dataset.maxBytes);
  if (!most) continue;
  input.addEventListener("change", () => {
    const tooLarge = (input.files?.[0]?.size ?? 0) > most;
    input.setCustomValidity(tooLarge ? `The file is larger than ${most / 2 ** 20} MB.` : "");
    input.reportValidity();
  });
}

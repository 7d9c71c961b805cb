/** Lets the keyboard reach a table or figure while, and only while, it is too wide for its place. */

const sizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const frame = target.closest(".scrolls");
    if (!frame) continue;
    if (frame.scrollWidth > frame.clientWidth) frame.setAttribute("tabindex", "0");
    else frame.removeAttribute("tabindex");
  }
});

function watch() {
  sizes.disconnect();
  for (const one of document.querySelectorAll(".scrolls, .scrolls > *")) sizes.observe(one);
}

watch();
addEventListener("htmx:afterSwap", watch);

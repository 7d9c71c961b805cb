// Draws the API's reference from its schema.

const place = /** @type {HTMLElement} */ (document.getElementById("reference"));
const swagger = Reflect.get(window, "SwaggerUIBundle");

/**
 * The endpoints alone: the site's own page has the title, and a session needs no token.
 * @param {{React: {createElement: Function}, getComponent: Function}} system
 */
function bare({ React: { createElement }, getComponent }) {
  /** @param {{specSelectors: {loadingStatus: () => string}}} props */
  const Endpoints = ({ specSelectors }) =>
    createElement(
      "div",
      { className: "swagger-ui" },
      createElement(getComponent("SvgAssets")),
      specSelectors.loadingStatus() === "success"
        ? createElement(getComponent("operations", true))
        : createElement(getComponent("errors", true)),
    );
  return { components: { Endpoints } };
}

swagger({
  domNode: place,
  url: place.dataset.schema,
  plugins: [bare],
  layout: "Endpoints",
  tagsSorter: "alpha",
  docExpansion: "none",
  defaultModelExpandDepth: 3,
  // A try on a real study must not change it.
  supportedSubmitMethods: ["get"],
  validatorUrl: null,
  // Its colours are too faint.
  syntaxHighlight: false,
});

// Swagger UI has its own dark theme, behind a class.
const dark = matchMedia("(prefers-color-scheme: dark)");
const follow = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", follow);
follow();

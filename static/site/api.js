// Draws the API's reference from its schema.

const place = /** @type {HTMLElement} */ (document.getElementById("reference"));
const swagger = Reflect.get(window, "SwaggerUIBundle");

// The site's own page has the title, and a session needs no token.
const bare = () => ({
  components: { InfoContainer: () => null, AuthorizeBtnContainer: () => null },
});

swagger({
  domNode: place,
  url: place.dataset.schema,
  plugins: [bare],
  tagsSorter: "alpha",
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  defaultModelExpandDepth: 3,
  // A try on a real study must not change it.
  supportedSubmitMethods: ["get"],
  validatorUrl: null,
});

// Swagger UI has its own dark theme, behind a class.
const dark = matchMedia("(prefers-color-scheme: dark)");
const follow = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", follow);
follow();

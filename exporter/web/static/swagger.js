// Swagger UI takes a minute to colour the metrics of 1,000 deployments.
const LONGEST_SHOWN = 50000;

function withShortAnswers(ResponseBody, { React }) {
  return (props) => {
    const { content } = props;
    if (typeof content !== "string" || content.length <= LONGEST_SHOWN) return React.createElement(ResponseBody, props);
    const [shown, all] = [LONGEST_SHOWN, content.length].map((number) => number.toLocaleString("en"));
    const note = `These are the first ${shown} of ${all} characters. The curl command above gets them all.`;
    return React.createElement(
      "div",
      null,
      React.createElement("h5", null, note),
      React.createElement("pre", { className: "microlight", style: { maxHeight: 400, overflow: "auto" }, tabIndex: 0 }, content.slice(0, LONGEST_SHOWN)),
    );
  };
}

SwaggerUIBundle({
  url: new URL("../openapi.json", location.href).href,
  dom_id: "#swagger-ui",
  validatorUrl: null, // the default sends the schema's address to an outside service
  deepLinking: true,
  plugins: [() => ({ wrapComponents: { responseBody: withShortAnswers } })],
});

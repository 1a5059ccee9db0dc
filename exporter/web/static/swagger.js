SwaggerUIBundle({
  url: new URL("../openapi.json", location.href).href,
  dom_id: "#swagger-ui",
  validatorUrl: null, // the default sends the schema's address to an outside service
  deepLinking: true,
});

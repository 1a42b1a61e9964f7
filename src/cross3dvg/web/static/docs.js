// The OpenAPI page. Without `validatorUrl: null` it would send the schema's address to another site.
import { Api } from "./api.js";

const { token } = Api.fromLink();

SwaggerUIBundle({
  url: "/openapi.json",
  dom_id: "#docs",
  validatorUrl: null,
  tryItOutEnabled: true,
  requestInterceptor(request) {
    if (token) request.headers.Authorization = `Bearer ${token}`;
    return request;
  },
});

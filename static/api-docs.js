const domNode = document.querySelector("main");
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null, deepLinking: true, filter: true, defaultModelsExpandDepth: 0 });

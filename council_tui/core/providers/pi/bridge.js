// Loaded into `pi --mode rpc`. Pi signs and sends one request at a time for Council.
// Its own agent loop never runs, and with it neither its tools, its retries nor its cache warming.

export default function (pi) {
  pi.registerCommand("council-bridge", {
    description: "Serves Council. Not for typing.",
    handler: async (text, ctx) => {
      const say = (event) => ctx.ui.notify(JSON.stringify({ council: event }));
      try {
        const request = JSON.parse(text);
        say(await (request.providers ? list : complete)(ctx.modelRegistry, request, say));
      } catch (error) {
        say({ type: "failed", message: String(error?.message ?? error) });
      }
    },
  });
}

function list(registry, { providers }) {
  const models = registry.getAll().filter((model) => providers.includes(model.provider));
  return { type: "models", models };
}

async function complete(registry, { names, context, options }, say) {
  if (!registry.streamSimple) return { type: "too-old" };
  // Looked up here, since Pi's own flag would send an unknown id to the provider.
  const model = names.map(([provider, id]) => registry.find(provider, id)).find(Boolean);
  if (!model) return { type: "unknown-model" };
  let status;
  const onResponse = (response) => void (status = response.status);
  const stream = registry.streamSimple(model, context, { ...options, maxRetries: 0, onResponse });
  for await (const event of stream) {
    if (event.type.endsWith("_delta")) say({ type: event.type, delta: event.delta });
  }
  const message = await stream.result();
  if (!message.errorMessage) return { type: "message", message };
  const errorMessage = await withoutKeys(message.errorMessage, registry, model);
  return { type: "message", message: { ...message, errorMessage }, status };
}

// Providers quote a key back in their errors, and only Pi knows this one.
async function withoutKeys(text, registry, model) {
  const { apiKey, headers } = await registry.getApiKeyAndHeaders(model);
  const keys = [apiKey, ...Object.values(headers ?? {})].map((each) => each?.split(" ").at(-1));
  return keys
    .filter((key) => key?.length >= 8)
    .reduce((rest, key) => rest.replaceAll(key, "[redacted]"), text);
}

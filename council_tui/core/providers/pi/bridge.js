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
  const stream = registry.streamSimple(model, context, { ...options, maxRetries: 0 });
  for await (const event of stream) {
    if (event.type.endsWith("_delta")) say({ type: event.type, delta: event.delta });
  }
  return { type: "message", message: await stream.result() };
}

// Talking to the monitor. Addresses are relative, so the page works behind a proxy's prefix.

export async function request(path, parameters = {}) {
  const url = new URL(path, location.origin + location.pathname);
  url.search = new URLSearchParams(parameters);
  const response = await fetch(url, { signal: AbortSignal.timeout(15_000) });
  // A 404 is an answer: it says why a vehicle has no prediction.
  if (!response.ok && response.status !== 404) throw new Error(`${path}: ${response.status}`);
  return response;
}

export const getJson = async (path, parameters) => (await request(path, parameters)).json();

/** Run a task again and again, never twice at once, and not while the tab is hidden. */
export async function keepDoing(task, pauseMs, onFailure = () => {}) {
  for (;;) {
    if (!document.hidden) await task().catch(onFailure);
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

// Runs Wiregrad's own Python, in Pyodide. Each batch of messages is answered by one frame.

/** @param {string} address */
async function fetched(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`${address} is missing`);
  return response;
}

/** For Python, which cannot wait for a promise. @param {string} address */
function bytesOf(address) {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "arraybuffer" });
  try {
    request.open("GET", address, false);
    request.send();
  } catch {
    return undefined;
  }
  return request.status === 200 ? request.response : undefined;
}

/** @param {{stored: Record<string, string>, link: string}} opening @returns {Promise<(messages: string) => string>} */
async function started(opening) {
  let failure = "its own files did not load";
  try {
    const code = fetched("wiregrad.zip").then((response) => response.arrayBuffer());
    code.catch(() => {}); // It is awaited below.
    const site = await (await fetched("site.json")).json();
    failure = "its Python runtime did not load";
    postMessage({ progress: 0.1, text: "Loading Python…" });
    const indexURL = new URL(site.runtime, location.href).href;
    const { loadPyodide } = await import(`${indexURL}pyodide.mjs`);
    const packages = [site.numpy ? indexURL + site.numpy : "numpy"];
    // Pyodide waits for ever if this file is missing.
    await fetch(`${indexURL}pyodide.asm.wasm`, { method: "HEAD" }).then((response) => response.ok || Promise.reject());
    const python = await loadPyodide({ indexURL, packages, stdout: () => {} });
    postMessage({ progress: 0.65, text: "Loading NumPy…" });
    python.pyimport("numpy");
    failure = "Wiregrad did not start";
    postMessage({ progress: 0.8, text: "Starting Wiregrad…" });
    python.unpackArchive(await code, "zip", { extractDir: "/site" });
    python.runPython("import sys; sys.path.insert(0, '/site')");
    return python.pyimport("wiregrad.web.browser").start(JSON.stringify({ ...opening, site }), bytesOf);
  } catch (error) {
    console.error(error);
    postMessage({ failure });
    return new Promise(() => {});
  }
}

/** @type {ReturnType<typeof started> | undefined} */
let answer;
self.onmessage = async ({ data }) => {
  if (!answer) {
    answer = started(data);
    return;
  }
  try {
    postMessage({ frame: (await answer)(data.messages) });
  } catch (error) {
    console.error(error);
    postMessage({ failure: "Python has stopped, perhaps for want of memory" });
  }
};

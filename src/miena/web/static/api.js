// Calls to the server. A failure is shown on the page, and then thrown.

export const byId = (id) => document.getElementById(id);

export function tell(text) {
  const message = byId("message");
  if (message) Object.assign(message, { textContent: text, hidden: !text });
}

export function reasonIn(text) {
  try {
    return JSON.parse(text).detail;
  } catch {
    return text || "There is no connection to miena.";
  }
}

export const token = () => localStorage.getItem("token");
export const authorization = () => `Bearer ${token()}`;

export const fetchWithToken = (path, options = {}) => fetch(path, { ...options, headers: { ...options.headers, Authorization: authorization() } });

async function request(path, options) {
  const response = await fetchWithToken(path, options).catch(() => null);
  const reason = response?.ok ? "" : reasonIn((await response?.text()) ?? "");
  tell(reason);
  if (!response?.ok) throw new Error(reason);
  return response;
}

export async function call(method, path, body) {
  const response = await request(path, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  const text = await response.text();
  return text ? JSON.parse(text) : {};
}

// The token stays out of the address, which browsers store with the file.
export async function download(path, name) {
  const response = await request(path);
  const link = document.createElement("a");
  link.download = name || response.headers.get("Content-Disposition")?.match(/filename="(.+)"/)?.[1] || response.url.split("/").at(-1);
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

export async function showPicture(image, path) {
  const response = await fetchWithToken(path).catch(() => null);
  const picture = response?.ok && (await response.blob().catch(() => null));
  URL.revokeObjectURL(image.src);
  if (picture) image.src = URL.createObjectURL(picture);
  else image.removeAttribute("src");
  return Boolean(picture);
}

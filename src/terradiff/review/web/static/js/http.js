// Requests to the server. A failure is an Error whose message is fit for the user.

export async function request(url, options) {
  let response;
  try {
    response = await fetch(url, options);
  } catch {
    throw new Error("The server does not answer. Start terradiff review again.");
  }
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({}));
    throw new Error(error ?? "The server failed. Its terminal has the details.");
  }
  return response;
}

export const getJson = async (url) => (await request(url)).json();

export async function postJson(url, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

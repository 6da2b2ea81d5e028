// Requests to the server. A failure is an Error whose message is fit for the user.
// It has a `status` if the server answered.

import { headline } from "./words.js";

const FLAG = /(?<![\w-])--([a-z][a-z-]*)/g;

/**
 * The server's errors are worded for the command line. A flag becomes the page's field of that name.
 * If there is none, advice that names it is left out, and the cause gets it as plain words.
 */
export function withoutFlags(message) {
  const fieldOf = (name) => {
    if (name === "dates" && document.querySelector(".date")) return "dates";
    const field = document.querySelector(`#form [name=${name.replaceAll("-", "_")}]`);
    const label = field?.labels?.[0]?.firstChild.data?.trim();
    return label && `“${label}”`;
  };
  const suits = (text) => [...text.matchAll(FLAG)].every(([, name]) => fieldOf(name));
  const [cause, ...advice] = message.split(/(?<=\.) (?=\p{Lu})/u);
  const kept = advice.flatMap((sentence) => {
    if (suits(sentence)) return sentence;
    const ways = sentence.replace(/\.$/, "").split(", or ").filter(suits);
    return ways.length ? `${headline(ways.join(", or "))}.` : [];
  });
  const inWords = (flag, name) => fieldOf(name) || name.replaceAll("-", " ");
  return [cause, ...kept].join(" ").replace(FLAG, inWords);
}

export async function request(url, options) {
  let response;
  try {
    response = await fetch(url, options);
  } catch {
    throw new Error("The server does not answer. Start terradiff review again.");
  }
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({}));
    const message = error
      ? withoutFlags(error)
      : "The server failed. Its terminal has the details.";
    throw Object.assign(new Error(message), { status: response.status });
  }
  return response;
}

export const getJson = async (url, options) => (await request(url, options)).json();

export async function postJson(url, body = {}, options = {}) {
  const headers = { "Content-Type": "application/json" };
  return getJson(url, { ...options, method: "POST", headers, body: JSON.stringify(body) });
}

// A place for one file, which goes to the server as soon as it is chosen.

import { byId, showText } from "../dom.js";
import { getJson, request } from "../http.js";

export class Well {
  /** `{ file, ready, error }`, and once `ready` resolves, what the server says about the file. */
  upload = null;
  /** An image's date as the user typed it, if they did. */
  typed = null;
  #place;
  #role;
  #mostBytes;
  #onChange;
  #prompt;

  constructor(place, role, mostBytes, onChange) {
    this.#place = place;
    this.#role = role;
    this.#mostBytes = mostBytes;
    this.#onChange = onChange;
    this.#prompt = this.#part(".name").textContent;
    this.#part(".remove")?.addEventListener("click", () => {
      this.take(null);
      this.input.focus();
    });
  }

  get input() {
    return this.#part("[type=file]");
  }

  get date() {
    return this.#part(".date");
  }

  holds(target) {
    return this.#place.contains(target);
  }

  take(file) {
    if (this.upload?.id && file !== this.upload.file) this.typed = null; // It was the old image's.
    // A failure only leaves the file in the server's scratch folder until it stops.
    this.upload?.id &&
      request(`/api/uploads/${this.upload.id}`, { method: "DELETE" }).catch(() => {});
    this.upload = file && { file };
    if (file) this.upload.ready = this.#send(this.upload);
    this.#onChange();
  }

  show() {
    const { file, id, error, picture } = this.upload ?? {};
    this.#part(".name").textContent =
      !file || error ? this.#prompt : id ? file.name : `Reading ${file.name}…`;
    this.#part(".well").classList.toggle("filled", Boolean(id));
    showText(this.#part(".error"), error);
    this.input.setCustomValidity(error ?? "");
    const image = this.#part("img");
    if (image)
      Object.assign(image, { hidden: !picture }, picture && { src: picture, alt: file.name });
    const questions = this.#part("fieldset");
    if (!questions) return;
    questions.disabled = !id;
    this.#part(".remove").hidden = !file;
  }

  async #send(upload) {
    const { name, size } = upload.file;
    try {
      if (size > this.#mostBytes)
        throw new Error(
          `${name} is over ${this.#mostBytes / 1e9} GB. Use terradiff compare for it.`,
        );
      const encoding = this.date ? "" : byId("encoding").value; // An image has no text.
      const url = `/api/start/${this.#role}?${new URLSearchParams({ name, encoding })}`;
      Object.assign(
        upload,
        await (await request(url, { method: "PUT", body: upload.file })).json(),
      );
      if (this.#part("img")) this.#fetchPreview(upload);
    } catch (error) {
      upload.error = error.message;
    }
    this.#onChange(upload);
  }

  async #fetchPreview(upload) {
    const failed = (error) => ({ error: error.message });
    Object.assign(upload, await getJson(`/api/uploads/${upload.id}/preview`).catch(failed));
    this.#onChange();
  }

  #part(selector) {
    return this.#place.querySelector(selector);
  }
}

// The agent worker's end of a sandbox's port. It bounds what gets as far as Python.
import { Allowance } from "../allowance.ts";
import type { Channel } from "../channel.ts";
import type { SandboxPort } from "../methods.ts";
import { messageOf, type PageApi, type SandboxKind } from "../protocol.ts";

const LONGEST_MESSAGE = 32 * 2 ** 20;
const LONGEST_UPDATE = 2 ** 16;

export class SandboxLink implements SandboxPort {
  private port: MessagePort | null;
  private bytes = new ArrayBuffer(0);
  private messages = new Allowance(2000, 1000);
  private volume = new Allowance(320 * 2 ** 20, 8 * 2 ** 20);

  constructor(
    private page: Channel<PageApi>,
    private id: number,
    kind: SandboxKind,
    memory: number,
    private onMessage: (text: string, ended: boolean) => void,
  ) {
    const { port1, port2 } = new MessageChannel();
    this.port = port1;
    port1.onmessage = ({ data }) => this.receive(data);
    port1.onmessageerror = () => this.fail("sent a message that cannot be read");
    page
      .call("openSandbox", id, kind, memory, port2)
      .catch((error) => this.fail(`could not start: ${messageOf(error)}`));
  }

  need() {
    this.page.tell("needSandbox", this.id);
  }

  expect(updates: number) {
    this.messages.grant(updates);
    this.volume.grant(updates * LONGEST_UPDATE);
  }

  send(text: string) {
    // Whatever is asked of a sandbox may be answered, however quickly the questions come.
    this.messages.spend(-3);
    this.port?.postMessage(text);
  }

  send_blobs(text: string, blobs: Blob[]) {
    this.port?.postMessage({ text, blobs });
  }

  take_bytes() {
    const { bytes } = this;
    this.bytes = new ArrayBuffer(0);
    return new Uint8Array(bytes);
  }

  close() {
    if (!this.port) return;
    this.port.onmessage = null;
    this.port.close();
    this.port = null;
    this.page.tell("closeSandbox", this.id);
  }

  private receive(data: unknown) {
    const isText = typeof data === "string";
    if (!isText && !(data instanceof ArrayBuffer)) {
      return this.fail("sent a message that is neither text nor bytes");
    }
    const size = isText ? data.length : data.byteLength;
    if (size > LONGEST_MESSAGE) this.fail("sent a message of over 32 MB");
    else if (!this.messages.spend(1) || !this.volume.spend(size)) {
      this.fail("sent too much too quickly");
    } else if (isText) this.onMessage(data, false);
    else this.bytes = data;
  }

  private fail(reason: string) {
    if (!this.port) return;
    this.close();
    this.onMessage(reason, true);
  }
}

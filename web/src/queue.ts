/** Runs its work one piece at a time, in order. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  inTurn<Result>(work: () => Promise<Result>) {
    const done = this.#last.then(work);
    this.#last = done.catch(() => {});
    return done;
  }
}

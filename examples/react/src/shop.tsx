import { useMemo, useRef, useState } from "react";
import type { PageTool, PyAgentChat } from "../public/agent/py-agent.js";
import { useRenderer } from "./use-renderer.tsx";

export function Shop() {
  const chat = useRef<PyAgentChat>(null);
  const [customer, setCustomer] = useState("Ada");
  const [cart, setCart] = useState<string[]>([]);
  const add = (name: string) => setCart((items) => [...items, name]);

  const tools: PageTool[] = [
    {
      name: "cart.add",
      title: "Add {name} to the cart",
      description: "Put a product in the cart.",
      inputSchema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
      execute: ({ name }) => {
        add(name);
        return "Added.";
      },
    },
  ];

  const [findTent, productCards] = useRenderer(({ details }) => (
    <div className="product">
      <strong>{details.name}</strong>€{details.price}
      <button type="button" onClick={() => add(details.name)}>
        {cart.includes(details.name) ? "Add another" : "Add to cart"}
      </button>
    </div>
  ));
  const renderers = useMemo(() => ({ find_tent: findTent }), [findTent]);

  return (
    <main>
      <section>
        <h1>Camp shop</h1>
        <label>
          Signed in as{" "}
          <select value={customer} onChange={({ target }) => setCustomer(target.value)}>
            <option>Ada</option>
            <option>Grace</option>
          </select>
        </label>
        <p role="status">Cart: {cart.join(", ") || "empty"}</p>
        <button type="button" onClick={() => chat.current?.send("Find me a tent")}>
          Help me choose a tent
        </button>
      </section>
      <py-agent-chat
        ref={chat}
        src={`${import.meta.env.BASE_URL}agent/`}
        feedback
        user={customer}
        context={{ customer, cart }}
        tools={tools}
        renderers={renderers}
        onpy-agent-feedback={({ detail }) => console.log(detail)}
      />
      {productCards}
    </main>
  );
}

import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import "../public/agent/py-agent.js";
import { Shop } from "./shop.tsx";

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <Shop />
  </StrictMode>,
);

// The page on which a change that an MCP client asked for is approved.

import { config } from "./config.js";
import { byId } from "./dom.js";
import { Question } from "./question.js";

const form = byId("answer");
const question = new Question(config.asked, ({ selectedId, confirmationId }) => {
  form.elements.selectedId.value = selectedId;
  form.elements.confirmationId.value = confirmationId;
  question.update({ questionState: "answered", selectedId });
  form.submit();
});
byId("card").append(question.node);

// Takes the official JavaScript client through each kind of call, in both bindings.
import { setTimeout as sleep } from "node:timers/promises";
import { CancelTaskRequest, GetTaskRequest, ListTasksRequest, SendMessageRequest, SubscribeToTaskRequest } from "@a2a-js/sdk";
import { ClientFactory, ClientFactoryOptions } from "@a2a-js/sdk/client";

const owner = { serviceParameters: { Authorization: "Bearer owner-token" } };
const saying = (text, configuration) =>
  SendMessageRequest.fromJSON({ message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }] }, configuration });
// The client leaves it to its caller to try again after 429 or 503.
const patiently = (read) => read().catch(() => sleep(1000).then(read));

for (const binding of ["JSONRPC", "HTTP+JSON"]) {
  const options = ClientFactoryOptions.createFrom(ClientFactoryOptions.default, { preferredTransports: [binding] });
  const client = await new ClientFactory(options).createFromUrl(process.env.CONFORM_URL);
  for await (const _ of client.sendMessageStream(saying("chatty"), owner));
  const { id } = await client.sendMessage(saying("long", { returnImmediately: true }), owner);
  await patiently(() => client.getTask(GetTaskRequest.fromJSON({ id }), owner));
  const subscription = client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }), owner);
  await subscription.next();
  await client.cancelTask(CancelTaskRequest.fromJSON({ id }), owner);
  for await (const _ of subscription);
  const { nextPageToken } = await patiently(() => client.listTasks(ListTasksRequest.fromJSON({ pageSize: 1 }), owner));
  await patiently(() => client.listTasks(ListTasksRequest.fromJSON({ pageSize: 1, pageToken: nextPageToken }), owner));
}

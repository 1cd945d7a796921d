import { change } from "../api/client";
import { useDraft } from "../lib/use_draft";
import { TextField } from "../ui/fields";
import { Form } from "../ui/form";
import { Brand } from "./brand";

export function Login() {
  const [login, bind] = useDraft({ username: "", password: "" });
  return (
    <main class="login">
      <div class="card">
        <Brand caption={location.host} />
        <h1>Log in</h1>
        <Form submit="Log in" onSubmit={() => change("POST", "login", login)}>
          <TextField label="User name" autocomplete="username" required {...bind("username")} />
          <TextField label="Password" type="password" autocomplete="current-password" required {...bind("password")} />
        </Form>
      </div>
    </main>
  );
}

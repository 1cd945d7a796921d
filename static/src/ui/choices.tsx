interface Props<T extends string> {
  label: string;
  choices: Record<T, string>;
  value: string;
  onChange: (value: T) => void;
}

/** A row of buttons of which one is pressed. */
export function Choices<T extends string>({ label, choices, value, onChange }: Props<T>) {
  return (
    <div class="choices" role="group" aria-label={label}>
      {(Object.keys(choices) as T[]).map((choice) => (
        <button key={choice} type="button" aria-pressed={choice === value} onClick={() => onChange(choice)}>
          {choices[choice]}
        </button>
      ))}
    </div>
  );
}

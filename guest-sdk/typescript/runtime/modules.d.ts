declare module "object-inspect" {
  export default function inspect(value: unknown): string;
}

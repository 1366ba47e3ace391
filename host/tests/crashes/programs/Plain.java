import java.util.List;

/** Crashes in the way that its argument names. */
public class Plain {
    static void draw(String way) {
        if (way.equals("lines")) throw new IllegalStateException("the first line\n\nand the last");
        List.of(1, 2, 3).get(7);
    }

    public static void main(String[] arguments) {
        draw(arguments[0]);
    }
}

// SPDX-License-Identifier: GPL-2.0-only
// Handles 30 requests. The 20th also rebuilds an index.
import java.util.HashMap;

public class App {
    static int parse(int size) {
        int length = 0;
        for (int i = 0; i < size; i++) length += Integer.toString(i).length();
        return length;
    }

    static int rebuildIndex(int size) {
        HashMap<Integer, String> index = new HashMap<>();
        for (int i = 0; i < size; i++) index.put(i % 5000, Integer.toString(i));
        return index.size();
    }

    static void handle(int serial) {
        Runtime.getRuntime().freeMemory();
        parse(100000);
        if (serial == 20) rebuildIndex(20000000);
        Runtime.getRuntime().totalMemory();
    }

    public static void main(String[] arguments) {
        for (int serial = 0; serial < 30; serial++) handle(serial);
    }
}
